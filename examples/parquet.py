"""Fits a folder of Parquet files that need not fit in memory, with and without Dask."""

import argparse
import tempfile
from pathlib import Path

import fisherlda
import pandas as pd
from pyarrow import dataset
from sklearn.datasets import make_blobs
from tqdm import tqdm


def batch_by_batch(folder, label):
    files, model = dataset.dataset(folder), fisherlda.LinearDiscriminantAnalysis()
    with tqdm(total=files.count_rows(), unit="rows", unit_scale=True, disable=None) as bar:
        for batch in files.to_batches(batch_readahead=1, fragment_readahead=1):
            frame = batch.to_pandas()
            model.partial_fit(frame.drop(columns=label), frame[label])
            bar.update(len(frame))
    return model


def with_dask(folder, label):
    import dask.dataframe

    frame, model = dask.dataframe.read_parquet(folder), fisherlda.LinearDiscriminantAnalysis()
    return fisherlda.dask.fit(model, frame.drop(columns=label), frame[label])


def write_samples(folder, label):
    X, y = make_blobs(400_000, 20, centers=4, cluster_std=8, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x").assign(**{label: y})
    for start in range(0, len(frame), 50_000):
        frame[start : start + 50_000].to_parquet(Path(folder, f"{start}.parquet"), index=False)
    return folder


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help="by default, simulated files are used")
parser.add_argument("--label", default="label", help="the column of classes")
parser.add_argument("--dask", action="store_true", help="use Dask, from the dask extra")
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    folder = arguments.folder or write_samples(scratch, arguments.label)
    model = (with_dask if arguments.dask else batch_by_batch)(folder, arguments.label)
print(f"{model.statistics_.counts.sum():,.0f} rows; eigenvalues {model.eigenvalues_.round(6)}")
