import sys

from tracker_ros.node.tracker_node import main

sys.exit(main())
