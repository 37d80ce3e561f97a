// Follows the log of a run, and loads the page again when the run has ended.
"use strict";

async function follow(log) {
  let after = log.dataset.after;
  for (;;) {
    await new Promise((wake) => setTimeout(wake, 700));
    const response = await fetch(`${log.dataset.source}?after=${after}`).catch(() => null);
    if (response?.status === 401) {
      return location.reload();
    }
    if (!response?.ok) {
      continue; // the bot may be restarting
    }
    const part = await response.json();
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    log.append(part.text);
    if (atEnd) {
      log.scrollTop = log.scrollHeight;
    }
    if (!part.running) {
      return location.replace(location.pathname);
    }
    after = part.last;
  }
}

const log = document.querySelector("#log[data-source]");
if (log) {
  log.scrollTop = log.scrollHeight;
  follow(log);
}
