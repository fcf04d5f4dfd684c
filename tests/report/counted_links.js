// Clicks every link whose text starts with a number, on every page of every table, and counts the rows that it opens.
// Gives [address, the number, the distinct cases in the list] for each.
() => {
  // Browsers ignore a page that changes its address hundreds of times in a few seconds.
  history.pushState = history.replaceState = () => {};
  const nextButton = (card) => card.querySelector(":scope > .pager:not([hidden]) button:last-child:enabled");
  const list = document.querySelector("#cases > .card");
  const found = [];

  function listed() {
    const ids = new Set();
    for (;;) {
      for (const id of list.querySelectorAll("td.case code")) ids.add(id.textContent);
      if (!nextButton(list)) return ids.size;
      nextButton(list).click();
    }
  }

  const seen = new Set();
  function clickAll() {
    for (const link of document.querySelectorAll("main a[href^='#cases']")) {
      const number = link.textContent.match(/^[\d,]+/);
      if (!number || seen.has(link) || link.querySelector(".skill")) continue;
      seen.add(link);
      link.click();
      found.push([link.hash, Number(number[0].replaceAll(",", "")), listed()]);
    }
  }

  for (let more; (more = document.querySelector("button.more")); ) more.click();
  clickAll();
  for (const card of document.querySelectorAll("section:not(#cases) .card")) {
    while (nextButton(card)) {
      nextButton(card).click();
      clickAll();
    }
  }
  for (const box of document.querySelectorAll("section:not(#cases) input[type=checkbox]")) {
    box.click();
    clickAll();
  }
  return found;
}
