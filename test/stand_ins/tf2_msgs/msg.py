"""tf2_msgs has no wheel. This message holds one transform, and travels as a TransformStamped."""

from geometry_msgs.msg import TransformStamped as TFMessage

_init = TFMessage.__init__


def _from_transforms(self, transforms=None, **fields):
    if transforms:
        (only,) = transforms
        fields = {name: getattr(only, name) for name in only.get_fields_and_field_types()}
    _init(self, **fields)


TFMessage.__init__ = _from_transforms
TFMessage.transforms = property(lambda self: [self])
