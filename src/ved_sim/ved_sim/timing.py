"""The simulator's clock, in seconds."""

# The arm takes a command and reports its state this often.
ARM_PERIOD = 0.05
# In lockstep, a chunk takes effect this long after its frame.
LATENCY = 0.1
# In lockstep, the simulator gives up on the other nodes after this much real time.
LOCKSTEP_TIMEOUT = 60.0
# Episodes start on multiples of this, so that their stamps, and with them all noise, repeat.
EPISODE_SPACING = 1000.0
