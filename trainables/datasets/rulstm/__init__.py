"""RU-LSTM's layout: lists of segments, and features in LMDB stores."""
