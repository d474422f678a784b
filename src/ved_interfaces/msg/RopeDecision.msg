# The header is that of the state that was decided on.
std_msgs/Header header

# The shape that the drags head for, or empty.
geometry_msgs/Point[] subgoal
# One drag, two at once, or none if no drag is allowed.
RopeDrag[] drags
