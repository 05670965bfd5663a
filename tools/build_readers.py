"""Pre-trains the readers that ship in mtls_hf/readers. Run `make readers`; each takes about five minutes."""

import shutil
from tempfile import TemporaryDirectory

import mtls_hf
from mtls_hf.model.ready_readers import SHIPPED_READERS, cached_reader_path, reader_key

for backbone in ("bert-base-cased", "roberta-base"):
    with TemporaryDirectory() as folder:
        print(backbone, mtls_hf.pretrain(backbone, folder))
        model = mtls_hf.MTLSModel.from_pretrained(folder)
        key = reader_key(model.config, model.get_input_embeddings().weight)
    shutil.copyfile(cached_reader_path(key), SHIPPED_READERS / f"{backbone}.safetensors")
