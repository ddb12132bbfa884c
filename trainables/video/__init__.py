"""From video files to frames, views and features."""
