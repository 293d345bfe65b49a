export default function ({ data: offer, setStateValue }) {
  const kept = localStorage.getItem("labelsift-token");
  if (!kept) localStorage.setItem("labelsift-token", offer);
  else if (kept !== offer) setStateValue("token", kept);
}
