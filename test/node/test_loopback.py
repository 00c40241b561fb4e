import os
from xml.etree import ElementTree

from tracker_ros.node.loopback import use_large_image_profile


def test_the_demos_camera_has_shared_memory_and_no_other_transport(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", "")
    use_large_image_profile(tmp_path)
    profile = ElementTree.parse(os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"])
    (used,) = profile.find(".//{*}userTransports")
    transport = profile.find(f".//{{*}}transport_descriptor[{{*}}transport_id='{used.text}']")
    assert transport.findtext("{*}type") == "SHM"
    assert transport.findtext("{*}segment_size") == str(32 << 20)
    assert profile.findtext(".//{*}useBuiltinTransports") == "false"
