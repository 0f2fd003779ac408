"""Undoes Arrow's views and its dictionary and run-end encodings, including those that pyarrow has no kernel for."""

from __future__ import annotations

import pyarrow as pa
from pyarrow import types

from stampmill.arrow_compat import arange

_WITHOUT_VIEWS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
_LISTS = {
    pa.ListType: pa.list_,
    pa.LargeListType: pa.large_list,
    pa.ListViewType: pa.list_view,
    pa.LargeListViewType: pa.large_list_view,
}


def is_encoded(type: pa.DataType) -> bool:
    return bool(types.is_dictionary(type) or types.is_run_end_encoded(type))


def inner_types(type: pa.DataType) -> list[pa.DataType]:
    return [type.value_type] if is_encoded(type) else [type.field(index).type for index in range(type.num_fields)]


def holds_encoded(type: pa.DataType, *, or_views: bool = False) -> bool:
    is_such = is_encoded(type) or (or_views and type.id in _WITHOUT_VIEWS)
    return is_such or any(holds_encoded(each, or_views=or_views) for each in inner_types(type))


def without_views(values: pa.Array) -> pa.Array:
    """pyarrow cannot take rows from views, which is how Polars gives its text and its categories."""
    return values.cast(_WITHOUT_VIEWS.get(values.type.id, values.type))


def decoded(array: pa.Array) -> pa.Array:
    """Gives the same values with no encoding and no views at any depth, so that their rows can be taken and joined."""
    type = array.type
    if types.is_union(type) or not holds_encoded(type, or_views=True):
        return array
    if type.id in _WITHOUT_VIEWS:
        return without_views(array)
    if types.is_dictionary(type):
        return decoded(array.dictionary).take(array.indices)
    if types.is_run_end_encoded(type):
        from pyarrow import compute

        numbered = pa.RunEndEncodedArray.from_arrays(array.run_ends, arange(0, len(array.run_ends)))
        return decoded(array.values).take(compute.run_end_decode(numbered.slice(array.offset, len(array))))
    if types.is_struct(type):
        fields = [decoded(array.field(index)) for index in range(type.num_fields)]
        return pa.StructArray.from_arrays(fields, names=type.names, mask=array.is_null())
    values = decoded(array.values)
    if types.is_map(type):
        plain = pa.map_(values.type.field(0).with_nullable(False), values.type.field(1))
        keys = values.field(0).drop_null()  # there are none, but pyarrow 18 aborts unless they have been counted
        values = pa.StructArray.from_arrays([keys, values.field(1)], fields=[plain.key_field, plain.item_field])
    elif types.is_fixed_size_list(type):
        plain = pa.list_(values.type, type.list_size)
    else:
        plain = _LISTS[type.__class__](values.type)
    buffers = array.buffers()[: type.num_buffers]
    return pa.Array.from_buffers(plain, len(array), buffers, offset=array.offset, children=[values])
