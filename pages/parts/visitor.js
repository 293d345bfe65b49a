// Keeps this browser's token. With an upload open, it also reloads a page that nobody has used for
// `idle` seconds, which ends the session that holds the upload.
export default function ({ data: { offer, idle }, setStateValue }) {
  const kept = localStorage.getItem("labelsift-token");
  if (!kept) localStorage.setItem("labelsift-token", offer);
  else if (kept !== offer) setStateValue("token", kept);
  if (!idle) return;

  let timer;
  const used = () => {
    clearTimeout(timer);
    timer = setTimeout(() => location.reload(), 1000 * idle);
  };
  const events = ["pointerdown", "keydown"];
  used();
  for (const name of events) window.addEventListener(name, used, true);
  return () => {
    clearTimeout(timer);
    for (const name of events) window.removeEventListener(name, used, true);
  };
}
