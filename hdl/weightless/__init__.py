"""The weightless cores, DARN and NTuple: two rules over one encoder and one first layer."""
