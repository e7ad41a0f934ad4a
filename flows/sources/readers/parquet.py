"""Parquet files."""

from collections.abc import Iterator
from typing import IO, Any

from flows.sources import limits
from flows.sources.input_file import InputFile
from flows.sources.records import Item, Row
from flows.sources.tabular.tables import SAMPLE_ROWS, Table, read_table


def read_parquet(file: InputFile) -> Iterator[Item]:
    import pyarrow.parquet as pq

    with file.seekable() as stream:
        parquet = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        for size in _iter_decoded_sizes(stream, parquet.metadata):
            file.budget.consume_bytes(size)

        def iter_rows(names: list[str] | None = None) -> Iterator[Row]:
            number = 0
            for batch in parquet.iter_batches(SAMPLE_ROWS, columns=names, use_threads=False):
                table = _flatten_structs(batch)
                header = table.column_names
                for cells in zip(*map(_list_values, table.columns), strict=True):
                    number += 1
                    yield f"row {number}", dict(zip(header, cells, strict=True))

        header = _flatten_structs(parquet.schema_arrow.empty_table()).column_names
        table = Table(file.name, iter_rows, header, select_rows=lambda c: iter_rows(c.used))
        yield from read_table(table, file.source)


def _iter_decoded_sizes(stream: IO[bytes], metadata: Any) -> Iterator[int]:
    """Yield byte counts that sum to the decoded size. Metadata counts a repeated string once."""
    import pyarrow.parquet as pq

    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    yield sum(group.total_byte_size for group in groups)
    if sum(group.total_byte_size * group.num_rows for group in groups) < limits.EXPANSION_FLOOR:
        return
    for group_index, group in enumerate(groups):
        for index, chunk in enumerate(map(group.column, range(group.num_columns))):
            if chunk.physical_type == "FIXED_LEN_BYTE_ARRAY":
                yield metadata.schema.column(index).length * chunk.num_values
            is_delta = "DELTA_BYTE_ARRAY" in chunk.encodings
            if chunk.physical_type != "BYTE_ARRAY" or not (is_delta or chunk.has_dictionary_page):
                continue
            dictionary = None if is_delta else [index]
            reader = pq.ParquetFile(stream, metadata=metadata, read_dictionary=dictionary).reader
            for batch in reader.iter_batches(
                16 if is_delta else 4096, [group_index], [index], False
            ):
                array = batch.column(0)
                while array.type.num_fields:  # a struct or a list around the strings
                    array = array.field(0) if hasattr(array, "field") else array.values
                if not hasattr(array, "dictionary"):
                    yield array.nbytes
                    continue
                import pyarrow.compute as pc

                lengths = pc.binary_length(array.dictionary)
                max_size = (pc.max(lengths).as_py() or 0) * chunk.num_values
                if len(lengths) and max_size < limits.EXPANSION_RATIO * chunk.total_compressed_size:
                    break
                yield pc.sum(lengths.take(array.indices)).as_py() or 0


def _flatten_structs(batch: Any) -> Any:
    import pyarrow as pa

    table = pa.table(batch)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _list_values(column: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_timestamp(column.type):  # datetime has no nanoseconds
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    try:
        return column.to_pylist()
    except ValueError, OverflowError:
        return list(map(_convert_scalar, column))


def _convert_scalar(scalar: Any) -> object:
    """Return None for a value that Python cannot represent, such as a year after 9999."""
    try:
        return scalar.as_py()
    except ValueError, OverflowError:
        return None
