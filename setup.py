from glob import glob

from setuptools import find_packages, setup

NAME = "tracker_ros"

setup(
    name=NAME,
    version="0.4.0",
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
    # Only pip installs these. A robot has package.xml's, so its own OpenCV is not shadowed.
    install_requires=[
        "av>=15",
        "filelock>=3.6",
        "numpy>=1.21",
        "onnxruntime>=1.16",
        "opencv-python-headless>=4.5.4",
        "pillow>=9.0.1",
        "platformdirs>=2.5.1",
        "tqdm>=4.57",
    ],
    extras_require={
        "cpu": [],  # The CPU back end comes with every install.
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
        "bags": ["rosbags>=0.11", "backports.zstd; python_version < '3.14'"],
        "train": [
            "torch>=2.6",
            "cachetools",
            "onnx",
            "onnxscript>=0.5",
            "safetensors",
            "huggingface_hub",
            "transformers>=5.27,<6",
            "matplotlib",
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
