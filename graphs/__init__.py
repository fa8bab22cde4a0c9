"""The core: model, IR, compiler and runtimes. It knows no node by name."""
