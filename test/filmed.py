"""Videos and bags, made without the code under test."""

import struct
from fractions import Fraction

import av
import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

TICK = Fraction(1, 3000)


def film(path, images, codec="libx264", times=None, pixels="yuv420p", **options):
    """30 frames a second unless `times` are given, with a key frame every 15."""
    flags = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=flags) as container:
        stream = container.add_stream(codec, 30, {"g": "15", "threads": "1", **options})
        encoder = stream.codec_context
        (encoder.height, encoder.width), encoder.pix_fmt = images[0].shape[:2], pixels
        if times is not None:
            encoder.time_base = TICK
        for index, image in enumerate(images):
            picture = av.VideoFrame.from_ndarray(image, "bgr24" if image.ndim == 3 else pixels)
            if times is not None:
                picture.pts, picture.time_base = round(times[index] / TICK), TICK
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def trim(path, out, seconds):
    """As `ffmpeg -ss SECONDS -c copy`: the frames since the key frame before stay, hidden."""
    with av.open(str(path)) as source, av.open(str(out), "w") as container:
        stream = source.streams.video[0]
        copy, shift = container.add_stream_from_template(stream), round(seconds / stream.time_base)
        source.seek(shift, stream=stream)
        for packet in (packet for packet in source.demux(stream) if packet.size):
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, copy
            container.mux(packet)
    return out


def turn(path, degrees):
    """Sets an MP4's display matrix, as a phone does."""
    data, angle = bytearray(path.read_bytes()), np.radians(degrees)
    cos, sin = (round(65536 * part(angle)) for part in (np.cos, np.sin))
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, cos, sin, 0, -sin, cos)
    path.write_bytes(data)
    return path


def packet_starts(path):
    with av.open(str(path)) as container:
        return [packet.pos for packet in container.demux() if packet.size]


def record(path, messages, storage="MCAP", compression=None, first=0):
    """`messages` are the fields of Images or CompressedImages, 30 a second."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    kind = "sensor_msgs/msg/" + ("Image" if hasattr(messages[0], "encoding") else "CompressedImage")
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/camera", kind, typestore=store)
        for index, message in enumerate(messages, first):
            at = 10**11 + index * 33_333_333
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(at, 10**9))
            fields = vars(message) | {"data": np.frombuffer(message.data, np.uint8)}
            header = store.types["std_msgs/msg/Header"](stamp, "camera")
            data = store.serialize_cdr(store.types[kind](header=header, **fields), kind)
            writer.write(connection, at, data)
    return path
