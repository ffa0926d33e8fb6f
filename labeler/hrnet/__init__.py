"""HRNet, as MMPose builds it."""
