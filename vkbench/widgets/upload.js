// The front end of Upload (upload.py). The kernel asks for each piece in turn.

const PIECE_BYTES = 4_000_000;

function render({ model, el }) {
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true });
  const button = Object.assign(document.createElement("button"), {
    className: "jupyter-widgets jupyter-button widget-button vk-upload",
    innerHTML: '<i class="fa fa-upload"></i> Upload',
    title: "Saves a copy in the folder uploads, beside the notebook",
    onclick: () => input.click(),
  });
  input.accept = model.get("accept");
  button.style.width = "90px";
  el.append(button, input);

  let file;
  async function send({ start, id = file?.id }) {
    if (id !== file?.id) return; // meant for an upload that another has replaced
    const own = file;
    const piece = await own?.slice(start, start + PIECE_BYTES).arrayBuffer();
    if (own && own === file) model.send({ name: own.name, size: own.size, id, start }, undefined, [piece]);
  }
  input.onchange = () => {
    [file] = input.files;
    if (!file) return;
    file.id = Date.now();
    input.value = ""; // so that the same file can be chosen again
    send({ start: 0 });
  };
  model.on("msg:custom", send);
}

export default { render };
