"""The RBF array: one datapath, and a small rule for each way of learning."""
