// Where in a long message a search has found its words.

const MAX_FRAMES = 120;

/** In pixels from its top. It is 0 if Markdown has split the words. */
function depthOf(words: string, message: Element) {
  const texts = document.createTreeWalker(message, NodeFilter.SHOW_TEXT);
  for (let text = texts.nextNode(); text; text = texts.nextNode()) {
    const at = text.textContent?.indexOf(words) ?? -1;
    if (at < 0) continue;
    const range = new Range();
    range.setStart(text, at);
    range.setEnd(text, at + words.length);
    return range.getBoundingClientRect().top - message.getBoundingClientRect().top;
  }
  return 0;
}

/** The list draws a row only once it has scrolled there. Returns how to stop waiting. */
export function whenSoughtIsDrawn(words: string, take: (depth: number) => void) {
  let frames = 0;
  const look = () => {
    const message = document.querySelector(".entry[aria-current]");
    if (message) take(depthOf(words, message));
    else if (frames++ < MAX_FRAMES) frame = requestAnimationFrame(look);
  };
  let frame = requestAnimationFrame(look);
  return () => cancelAnimationFrame(frame);
}
