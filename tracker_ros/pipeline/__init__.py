"""One camera's stream, without ROS: it owns time and the order of requests."""
