"""The graph's topics, which are also an episode's. Names are relative to the namespace."""

from dataclasses import dataclass, replace

BASE_FRAME = "base_link"
CAMERA_FRAME = "camera_color_optical_frame"
GRIPPER_FRAME = "gripper"
# By `CloudConfig.frame`.
CLOUD_FRAMES = {"base": BASE_FRAME, "camera": CAMERA_FRAME}


def sided(side: str, name: str) -> str:
    """Return a topic's, service's, frame's or joint's name for an arm. A lone arm has no side."""
    return f"{side}/{name}" if side else name


@dataclass(frozen=True)
class Topic:
    """A latched topic keeps its last messages for late subscribers."""

    name: str
    type: str
    latched: bool = False

    @property
    def absolute_name(self) -> str:
        return "/" + self.name.lstrip("/")

    def of(self, side: str) -> "Topic":
        """Return this topic for one of two arms."""
        return replace(self, name=sided(side, self.name))


COLOR = Topic("camera/camera/color/image_raw", "sensor_msgs/msg/Image")
DEPTH = Topic("camera/camera/aligned_depth_to_color/image_raw", "sensor_msgs/msg/Image")
CAMERA_INFO = Topic("camera/camera/color/camera_info", "sensor_msgs/msg/CameraInfo")

JOINT_STATES = Topic("joint_states", "sensor_msgs/msg/JointState")
GRIPPER_POSE = Topic("gripper/pose", "geometry_msgs/msg/PoseStamped")
GRIPPER_WIDTH = Topic("gripper/width", "sensor_msgs/msg/JointState")
WIDTH_COMMAND = Topic("gripper/width_command", "sensor_msgs/msg/JointState")
ROBOT_DESCRIPTION = Topic("robot_description", "std_msgs/msg/String", latched=True)

HAND_MASK = Topic("hand/mask", "sensor_msgs/msg/Image")
HAND_LANDMARKS = Topic("hand/landmarks", "geometry_msgs/msg/PoseArray")

CLOUD = Topic("cloud", "sensor_msgs/msg/PointCloud2")
ACTION_CHUNK = Topic("action_chunk", "ved_interfaces/msg/ActionChunk")
PREDICTED_PATH = Topic("predicted_path", "nav_msgs/msg/Path")

ROPE_STATE = Topic("rope/state", "ved_interfaces/msg/RopeState")
ROPE_DECISION = Topic("rope/decision", "ved_interfaces/msg/RopeDecision")
ROPE_MARKERS = Topic("rope/markers", "visualization_msgs/msg/MarkerArray")

ARM_STATUS = Topic("arm/status", "ved_interfaces/msg/ArmStatus", latched=True)
DRIVER_STATE = Topic("driver/state", "ved_interfaces/msg/DriverState")
DRIVER_COMMAND = Topic("driver/command", "ved_interfaces/msg/DriverCommand")
DRIVER_FAULT = Topic("driver/fault", "std_msgs/msg/String", latched=True)
TRUE_STATE = Topic("sim/arm_state", "ved_interfaces/msg/DriverState")
TASK_STATUS = Topic("sim/task_status", "ved_interfaces/msg/TaskStatus")

# These two are only in bags: a LaunchNote as JSON, and when each stage published a frame's message.
LAUNCH_NOTE = Topic("recorder/launch", "std_msgs/msg/String", latched=True)
TIMING = Topic("recorder/timing", "sensor_msgs/msg/TimeReference")

CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
TF = Topic("/tf", "tf2_msgs/msg/TFMessage")
TF_STATIC = Topic("/tf_static", "tf2_msgs/msg/TFMessage", latched=True)


def observed(*, gripper: bool, joints: bool) -> list[Topic]:
    """Return the topics that observations with these parts are made from."""
    state = [GRIPPER_POSE, GRIPPER_WIDTH] * gripper + [JOINT_STATES] * joints
    return [*state, CAMERA_INFO, COLOR, DEPTH]
