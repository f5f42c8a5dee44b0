// Words on a page that are not for people.
import { REFUSAL_REASONS } from "../../shared/core/refusal.ts";

const NOT_FOR_PEOPLE = {
  "validator text":
    /Too (small|big):|Invalid (input|option|string|ISO|URL|key)|Unrecognized key|expected \w+, received/,
  "a raw time": /\d{4}-\d\d-\d\dT\d\d:\d\d/,
  "a backtick": /`/,
  "a code": /\w\[[a-z]+:[a-z-]+\]|(?<![\w./@:-])[a-z]{2,}(_[a-z]+|[A-Z][a-z]+)+(?![\w./@-]*[\w/@])/,
  "a refusal's code": new RegExp(REFUSAL_REASONS.filter((reason) => reason.includes("-")).join("|")),
  "a missing value": /\b(undefined|NaN|Invalid Date)\b|\[object /,
};

/** In the page's prose and tooltips. What is set as code, or typed into a field, may be anything. */
export async function jargonOf(page): Promise<string[]> {
  const texts: string[] = await page.evaluate(() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const found = [...document.querySelectorAll("[title]")].map(({ title }) => title);
    while (walker.nextNode()) {
      const { parentElement: parent, data } = walker.currentNode;
      if (!parent.closest("code, pre, textarea, select, datalist, script, style")) found.push(data);
    }
    return found;
  });
  return [...new Set(texts)].flatMap((each) =>
    Object.entries(NOT_FOR_PEOPLE).flatMap(([what, sign]) => (sign.test(each) ? `${what}: ${each}` : [])),
  );
}
