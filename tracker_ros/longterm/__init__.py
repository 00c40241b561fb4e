"""Tracking, lost and found again, for any short-term tracker."""
