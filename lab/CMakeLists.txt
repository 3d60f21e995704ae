# The emulated path: a model of links and cross traffic, shared by the simulations and the emulator.
