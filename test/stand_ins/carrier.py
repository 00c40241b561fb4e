"""Lets a message type that has no wheel travel over DDS, pickled in a stock one."""

import pickle
from types import SimpleNamespace

from std_msgs.msg import Header


def carrying(kind, field, blank, wrap=str, unwrap=str):
    """`kind` has a header and then the list `field`. It gets the other fields of `blank()`.

    A message with `detections` takes one item for each, so that its bytes give their number.
    """
    slot, init, is_array = f"_{field}", kind.__init__, "detections" in blank()

    def start(self, header=None, **fields):
        init(self, header=header or Header())
        setattr(self, slot, SimpleNamespace(**blank() | fields))

    def pack(self):
        own = getattr(self, slot)
        return [wrap(pickle.dumps(item).hex()) for item in (own.detections if is_array else [own])]

    def unpack(self, texts):
        if items := [pickle.loads(bytes.fromhex(unwrap(text))) for text in texts]:
            setattr(self, slot, SimpleNamespace(detections=items) if is_array else items[0])

    def forward(name):
        return property(
            lambda self: getattr(getattr(self, slot), name),
            lambda self, value: setattr(getattr(self, slot), name, value),
        )

    kind.__init__ = start
    setattr(kind, field, property(pack, unpack))
    for name in blank():
        setattr(kind, name, forward(name))
    return kind
