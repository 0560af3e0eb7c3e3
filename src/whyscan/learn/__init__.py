"""What all methods share: the training loop, kernel ridge, group folds, calibration and metrics."""
