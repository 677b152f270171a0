import io
import os

import datasets
import pyarrow.parquet as pq

import trompe
from trompe.dataset.columns import Column
from trompe.dataset.parquet import Footer, RowWriter, array, read_image, schema_of


class CountingFile(io.FileIO):
    bytes_read = 0

    def read(self, size=-1):
        content = super().read(size)
        self.bytes_read += len(content)
        return content


def test_any_row_s_image_lies_in_an_indexed_page_of_about_a_megabyte(tmp_path):
    trompe.build("IN", out=tmp_path, recipe="orientation", size=512, limit=30, workers=0)
    [shard] = tmp_path.glob("IN/*.parquet")
    with CountingFile(shard) as source:
        file = pq.ParquetFile(source, pre_buffer=False, buffer_size=2**14)
        group = file.metadata.row_group(0)
        chunks = {
            chunk.path_in_schema: chunk for chunk in map(group.column, range(group.num_columns))
        }
        reads = []
        for _ in file.iter_batches(1, [0], ["image.bytes"], use_threads=False):
            reads.append(source.bytes_read - sum(reads))
    assert all(chunk.has_offset_index for chunk in chunks.values())
    assert sum(reads) >= chunks["image.bytes"].total_compressed_size > 3e6
    assert max(reads) < 1.5e6


def test_one_image_is_read_from_any_group_and_page(tmp_path):
    columns = [Column(name=name, type="image", meaning="") for name in ("image", "depth")]
    rows = [{c.name: os.urandom(40_000 + n) for c in columns} for n in range(130)]
    with RowWriter(tmp_path / "shard", columns, Footer()) as writer:
        writer.write([array(column, rows) for column in columns])
    for number in (0, 27, 99, 100, 129):
        found = {c.name: read_image(tmp_path / "shard", c.name, number) for c in columns}
        assert found == rows[number]


def test_the_schema_is_the_one_that_datasets_writes():
    label = datasets.ClassLabel(names=["a", "é"])
    features = datasets.Features(
        {name: datasets.Value(name) for name in ("string", "int64", "float64")}
        | {"class": label, "classes": datasets.List(label), "image": datasets.Image()}
        | {"boxes": datasets.List(datasets.List(datasets.Value("int64")))}
    )
    columns = [Column(name=name, type=name, meaning="", classes=label.names) for name in features]
    assert schema_of(columns).equals(features.arrow_schema, check_metadata=True)
