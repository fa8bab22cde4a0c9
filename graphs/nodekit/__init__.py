"""How a node is defined, and what its body builds IR with."""
