"""Changes saved model files, as other versions of Keras or a stranger might have written them."""

import json
import zipfile

import h5py


def edit(path, name, change):
    with zipfile.ZipFile(path) as file:
        members = {each: file.read(each) for each in file.namelist()}
    with zipfile.ZipFile(path, "w") as file:
        for each, content in members.items():
            file.writestr(each, change(content) if each.endswith(name) else content)
    return path


def saved_by(version):
    return lambda content: json.dumps({"keras_version": version})


def edit_h5(path, change, **attributes):
    with h5py.File(path, "r+") as file:
        config = json.loads(file.attrs["model_config"])
        change(config["config"]["layers"])
        file.attrs.update(model_config=json.dumps(config), **attributes)
    return path
