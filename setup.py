from glob import glob

from setuptools import find_packages, setup

NAME = "tracker_ros"
PYAV = "av>=15"

setup(
    name=NAME,
    version="0.3.0",
    description="A single-object tracker that says when its target is lost, and finds it again.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "models/*/*", "longterm/decisions/*.json"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    zip_safe=False,
    # OpenCV is an extra because pip's would shadow a robot's own build.
    install_requires=["filelock", "numpy>=1.21", "pillow", "platformdirs", "tqdm"],
    extras_require={
        "cpu": [PYAV, "onnxruntime", "opencv-python-headless>=4.5"],
        # Only on a PC: on a Jetson, CUDA 13's bindings could replace the right ones.
        "rtx": [
            f"{package}; platform_machine == 'x86_64'"
            for package in (
                "cuda-bindings>=13,<14",
                "tensorrt-rtx-cu13-bindings~=1.7.1",
                "tensorrt-rtx-cu13-libs~=1.7.1",
            )
        ],
        "plots": ["matplotlib"],
        "video": [PYAV],
        "bags": ["rosbags>=0.10.11", "backports.zstd; python_version < '3.14'"],
        "train": [
            "torch>=2.6",
            PYAV,
            "cachetools",
            "onnx",
            "onnxscript>=0.5",
            "safetensors",
            "huggingface_hub",
            "transformers>=5.27,<6",
            "matplotlib",
            "onnxruntime",
        ],
    },
    entry_points={
        "console_scripts": [
            "tracker_node = tracker_ros.node.tracker_node:main",
            "follow_node = tracker_ros.node.follow_node:main",
            "tracker-ros = tracker_ros.cli.main:main",
        ]
    },
)
