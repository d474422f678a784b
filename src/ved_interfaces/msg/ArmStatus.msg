std_msgs/Header header

# An episode is under way.
bool running
# The arm is standing still, because no episode runs or no chunk is fresh.
bool holding
# Why the guard has latched, or empty.
string fault
# The stamp of the newest chunk that has arrived.
builtin_interfaces/Time newest_chunk
