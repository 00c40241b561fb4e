# The defaults. docs/reference.md describes each; launch arguments override this file.
/**/tracker:
  ros__parameters:
    tracker: recrn
    model: ""
    redetector: ""
    backend: auto
    threads: 1
    image_transport: raw
    reliability: auto
    autostart: true
    max_targets: 1
    primary_target: 0
    follow_class: ""
    min_detection_score: 0.3
    target_file: ""
    lost_threshold: 0.3
    lost_timeout: 60.0
    reacquire: anywhere
    silence_timeout: 1.0
    image_geometry: auto
    target_frame: ""
    fixed_frame: ""
    coast_time: 0.5
    overlay_size: 640
    overlay_rate: 15.0
