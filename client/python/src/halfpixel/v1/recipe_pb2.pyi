from halfpixel.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

COLOR_BGR: Color
COLOR_GRAY: Color
COLOR_INDICES: Color
COLOR_KEEP: Color
COLOR_RGB: Color
COLOR_UNSPECIFIED: Color
COORDINATE_TRANSFORMATION_MODE_ALIGN_CORNERS: CoordinateTransformationMode
COORDINATE_TRANSFORMATION_MODE_ASYMMETRIC: CoordinateTransformationMode
COORDINATE_TRANSFORMATION_MODE_HALF_PIXEL: CoordinateTransformationMode
COORDINATE_TRANSFORMATION_MODE_HALF_PIXEL_SYMMETRIC: CoordinateTransformationMode
COORDINATE_TRANSFORMATION_MODE_PYTORCH_HALF_PIXEL: CoordinateTransformationMode
COORDINATE_TRANSFORMATION_MODE_TF_CROP_AND_RESIZE: CoordinateTransformationMode
COORDINATE_TRANSFORMATION_MODE_TF_HALF_PIXEL_FOR_NN: CoordinateTransformationMode
COORDINATE_TRANSFORMATION_MODE_UNSPECIFIED: CoordinateTransformationMode
CROP_ROUNDING_FLOOR: CropRounding
CROP_ROUNDING_TORCHVISION: CropRounding
CROP_ROUNDING_UNSPECIFIED: CropRounding
DESCRIPTOR: _descriptor.FileDescriptor
FILTER_AREA: Filter
FILTER_BOX: Filter
FILTER_CUBIC: Filter
FILTER_HAMMING: Filter
FILTER_LANCZOS3: Filter
FILTER_LINEAR: Filter
FILTER_NEAREST: Filter
FILTER_NEAREST_EXACT: Filter
FILTER_UNSPECIFIED: Filter
FORMAT_JPEG: Format
FORMAT_PNG: Format
FORMAT_SAME: Format
FORMAT_TENSOR: Format
FORMAT_TIFF: Format
FORMAT_UNSPECIFIED: Format
FORMAT_WEBP: Format
KEEP_ASPECT_RATIO_POLICY_NOT_LARGER: KeepAspectRatioPolicy
KEEP_ASPECT_RATIO_POLICY_NOT_SMALLER: KeepAspectRatioPolicy
KEEP_ASPECT_RATIO_POLICY_STRETCH: KeepAspectRatioPolicy
KEEP_ASPECT_RATIO_POLICY_UNSPECIFIED: KeepAspectRatioPolicy
LAYOUT_CHW: Layout
LAYOUT_HW: Layout
LAYOUT_HWC: Layout
LAYOUT_NCHW: Layout
LAYOUT_NHWC: Layout
LAYOUT_UNSPECIFIED: Layout
LIBRARY_OPENCV: Library
LIBRARY_OPENCV_4: Library
LIBRARY_OPENCV_5: Library
LIBRARY_PILLOW: Library
LIBRARY_PILLOW_12: Library
LIBRARY_PILLOW_13: Library
LIBRARY_TORCH: Library
LIBRARY_UNSPECIFIED: Library
MODE_CUBIC: Mode
MODE_LINEAR: Mode
MODE_NEAREST: Mode
MODE_UNSPECIFIED: Mode
NEAREST_MODE_CEIL: NearestMode
NEAREST_MODE_FLOOR: NearestMode
NEAREST_MODE_ROUND_PREFER_CEIL: NearestMode
NEAREST_MODE_ROUND_PREFER_FLOOR: NearestMode
NEAREST_MODE_UNSPECIFIED: NearestMode
PAD_POSITION_CENTER: PadPosition
PAD_POSITION_TOP_LEFT: PadPosition
PAD_POSITION_UNSPECIFIED: PadPosition

class Crop(_message.Message):
    __slots__ = ["rounding", "size"]
    ROUNDING_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    rounding: CropRounding
    size: Size
    def __init__(self, size: _Optional[_Union[Size, _Mapping]] = ..., rounding: _Optional[_Union[CropRounding, str]] = ...) -> None: ...

class Decode(_message.Message):
    __slots__ = ["allow_truncated", "background", "color", "fast_jpeg", "ignore_orientation", "keep_array_type", "range"]
    ALLOW_TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    BACKGROUND_FIELD_NUMBER: _ClassVar[int]
    COLOR_FIELD_NUMBER: _ClassVar[int]
    FAST_JPEG_FIELD_NUMBER: _ClassVar[int]
    IGNORE_ORIENTATION_FIELD_NUMBER: _ClassVar[int]
    KEEP_ARRAY_TYPE_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    allow_truncated: bool
    background: str
    color: Color
    fast_jpeg: bool
    ignore_orientation: bool
    keep_array_type: bool
    range: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, color: _Optional[_Union[Color, str]] = ..., ignore_orientation: bool = ..., allow_truncated: bool = ..., fast_jpeg: bool = ..., background: _Optional[str] = ..., range: _Optional[_Iterable[float]] = ..., keep_array_type: bool = ...) -> None: ...

class DetrRule(_message.Message):
    __slots__ = ["max_long_side", "short_side"]
    MAX_LONG_SIDE_FIELD_NUMBER: _ClassVar[int]
    SHORT_SIDE_FIELD_NUMBER: _ClassVar[int]
    max_long_side: int
    short_side: int
    def __init__(self, short_side: _Optional[int] = ..., max_long_side: _Optional[int] = ...) -> None: ...

class OnnxResize(_message.Message):
    __slots__ = ["antialias", "axes", "coordinate_transformation_mode", "cubic_coeff_a", "exclude_outside", "extrapolation_value", "image_as_nchw", "input_layout", "keep_aspect_ratio_policy", "mode", "nearest_mode", "opset", "roi", "scales", "sizes"]
    ANTIALIAS_FIELD_NUMBER: _ClassVar[int]
    AXES_FIELD_NUMBER: _ClassVar[int]
    COORDINATE_TRANSFORMATION_MODE_FIELD_NUMBER: _ClassVar[int]
    CUBIC_COEFF_A_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_OUTSIDE_FIELD_NUMBER: _ClassVar[int]
    EXTRAPOLATION_VALUE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_AS_NCHW_FIELD_NUMBER: _ClassVar[int]
    INPUT_LAYOUT_FIELD_NUMBER: _ClassVar[int]
    KEEP_ASPECT_RATIO_POLICY_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    NEAREST_MODE_FIELD_NUMBER: _ClassVar[int]
    OPSET_FIELD_NUMBER: _ClassVar[int]
    ROI_FIELD_NUMBER: _ClassVar[int]
    SCALES_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    antialias: bool
    axes: _containers.RepeatedScalarFieldContainer[int]
    coordinate_transformation_mode: CoordinateTransformationMode
    cubic_coeff_a: float
    exclude_outside: bool
    extrapolation_value: float
    image_as_nchw: bool
    input_layout: Layout
    keep_aspect_ratio_policy: KeepAspectRatioPolicy
    mode: Mode
    nearest_mode: NearestMode
    opset: int
    roi: _containers.RepeatedScalarFieldContainer[float]
    scales: _containers.RepeatedScalarFieldContainer[float]
    sizes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, opset: _Optional[int] = ..., scales: _Optional[_Iterable[float]] = ..., sizes: _Optional[_Iterable[int]] = ..., roi: _Optional[_Iterable[float]] = ..., axes: _Optional[_Iterable[int]] = ..., mode: _Optional[_Union[Mode, str]] = ..., coordinate_transformation_mode: _Optional[_Union[CoordinateTransformationMode, str]] = ..., nearest_mode: _Optional[_Union[NearestMode, str]] = ..., keep_aspect_ratio_policy: _Optional[_Union[KeepAspectRatioPolicy, str]] = ..., cubic_coeff_a: _Optional[float] = ..., extrapolation_value: _Optional[float] = ..., exclude_outside: bool = ..., antialias: bool = ..., image_as_nchw: bool = ..., input_layout: _Optional[_Union[Layout, str]] = ...) -> None: ...

class Output(_message.Message):
    __slots__ = ["dtype", "format", "layout", "mean", "patches", "quality", "rescale", "std"]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    LAYOUT_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    PATCHES_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    RESCALE_FIELD_NUMBER: _ClassVar[int]
    STD_FIELD_NUMBER: _ClassVar[int]
    dtype: _tensor_pb2.DataType
    format: Format
    layout: Layout
    mean: _containers.RepeatedScalarFieldContainer[float]
    patches: Patches
    quality: int
    rescale: float
    std: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, rescale: _Optional[float] = ..., mean: _Optional[_Iterable[float]] = ..., std: _Optional[_Iterable[float]] = ..., dtype: _Optional[_Union[_tensor_pb2.DataType, str]] = ..., layout: _Optional[_Union[Layout, str]] = ..., patches: _Optional[_Union[Patches, _Mapping]] = ..., format: _Optional[_Union[Format, str]] = ..., quality: _Optional[int] = ...) -> None: ...

class Pad(_message.Message):
    __slots__ = ["after_normalize", "multiple", "position", "size", "value"]
    AFTER_NORMALIZE_FIELD_NUMBER: _ClassVar[int]
    MULTIPLE_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    after_normalize: bool
    multiple: int
    position: PadPosition
    size: Size
    value: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, size: _Optional[_Union[Size, _Mapping]] = ..., multiple: _Optional[int] = ..., position: _Optional[_Union[PadPosition, str]] = ..., value: _Optional[_Iterable[float]] = ..., after_normalize: bool = ...) -> None: ...

class PaddleDetRule(_message.Message):
    __slots__ = ["max_long_side", "min_short_side"]
    MAX_LONG_SIDE_FIELD_NUMBER: _ClassVar[int]
    MIN_SHORT_SIDE_FIELD_NUMBER: _ClassVar[int]
    max_long_side: int
    min_short_side: int
    def __init__(self, max_long_side: _Optional[int] = ..., min_short_side: _Optional[int] = ...) -> None: ...

class Patches(_message.Message):
    __slots__ = ["frames", "merge", "size"]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    MERGE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    frames: int
    merge: int
    size: int
    def __init__(self, size: _Optional[int] = ..., merge: _Optional[int] = ..., frames: _Optional[int] = ...) -> None: ...

class QwenRule(_message.Message):
    __slots__ = ["max_pixels", "min_pixels", "multiple"]
    MAX_PIXELS_FIELD_NUMBER: _ClassVar[int]
    MIN_PIXELS_FIELD_NUMBER: _ClassVar[int]
    MULTIPLE_FIELD_NUMBER: _ClassVar[int]
    max_pixels: int
    min_pixels: int
    multiple: int
    def __init__(self, multiple: _Optional[int] = ..., min_pixels: _Optional[int] = ..., max_pixels: _Optional[int] = ...) -> None: ...

class Recipe(_message.Message):
    __slots__ = ["crop", "decode", "description", "onnx", "output", "pad", "precise", "spatial", "version"]
    CROP_FIELD_NUMBER: _ClassVar[int]
    DECODE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    ONNX_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    PAD_FIELD_NUMBER: _ClassVar[int]
    PRECISE_FIELD_NUMBER: _ClassVar[int]
    SPATIAL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    crop: Crop
    decode: Decode
    description: str
    onnx: OnnxResize
    output: Output
    pad: Pad
    precise: bool
    spatial: SpatialResize
    version: int
    def __init__(self, version: _Optional[int] = ..., decode: _Optional[_Union[Decode, _Mapping]] = ..., onnx: _Optional[_Union[OnnxResize, _Mapping]] = ..., spatial: _Optional[_Union[SpatialResize, _Mapping]] = ..., crop: _Optional[_Union[Crop, _Mapping]] = ..., pad: _Optional[_Union[Pad, _Mapping]] = ..., output: _Optional[_Union[Output, _Mapping]] = ..., precise: bool = ..., description: _Optional[str] = ...) -> None: ...

class Size(_message.Message):
    __slots__ = ["height", "width"]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    height: int
    width: int
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ...) -> None: ...

class SpatialResize(_message.Message):
    __slots__ = ["align_corners", "antialias", "detr", "filter", "fit", "input_layout", "like", "no_enlarge", "paddle_det", "qwen", "sam", "short_side", "size", "thumbnail", "torchvision", "yolo"]
    ALIGN_CORNERS_FIELD_NUMBER: _ClassVar[int]
    ANTIALIAS_FIELD_NUMBER: _ClassVar[int]
    DETR_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    FIT_FIELD_NUMBER: _ClassVar[int]
    INPUT_LAYOUT_FIELD_NUMBER: _ClassVar[int]
    LIKE_FIELD_NUMBER: _ClassVar[int]
    NO_ENLARGE_FIELD_NUMBER: _ClassVar[int]
    PADDLE_DET_FIELD_NUMBER: _ClassVar[int]
    QWEN_FIELD_NUMBER: _ClassVar[int]
    SAM_FIELD_NUMBER: _ClassVar[int]
    SHORT_SIDE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    THUMBNAIL_FIELD_NUMBER: _ClassVar[int]
    TORCHVISION_FIELD_NUMBER: _ClassVar[int]
    YOLO_FIELD_NUMBER: _ClassVar[int]
    align_corners: bool
    antialias: bool
    detr: DetrRule
    filter: Filter
    fit: Size
    input_layout: Layout
    like: Library
    no_enlarge: bool
    paddle_det: PaddleDetRule
    qwen: QwenRule
    sam: int
    short_side: int
    size: Size
    thumbnail: Size
    torchvision: int
    yolo: Size
    def __init__(self, size: _Optional[_Union[Size, _Mapping]] = ..., fit: _Optional[_Union[Size, _Mapping]] = ..., short_side: _Optional[int] = ..., torchvision: _Optional[int] = ..., detr: _Optional[_Union[DetrRule, _Mapping]] = ..., qwen: _Optional[_Union[QwenRule, _Mapping]] = ..., yolo: _Optional[_Union[Size, _Mapping]] = ..., sam: _Optional[int] = ..., paddle_det: _Optional[_Union[PaddleDetRule, _Mapping]] = ..., thumbnail: _Optional[_Union[Size, _Mapping]] = ..., no_enlarge: bool = ..., filter: _Optional[_Union[Filter, str]] = ..., antialias: bool = ..., align_corners: bool = ..., like: _Optional[_Union[Library, str]] = ..., input_layout: _Optional[_Union[Layout, str]] = ...) -> None: ...

class Color(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Mode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class CoordinateTransformationMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class NearestMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class KeepAspectRatioPolicy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Filter(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Library(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Layout(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class CropRounding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class PadPosition(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Format(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
