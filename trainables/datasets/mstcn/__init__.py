"""MS-TCN's layout: features and a label for each frame of long videos."""
