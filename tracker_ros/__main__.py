import sys

from tracker_ros.cli.main import main

sys.exit(main())
