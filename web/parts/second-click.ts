/**
 * After a click, another button may have come under the pointer, or the same one may now do the opposite. So the
 * second click of a double click does nothing. A key's click has a count of 0.
 */
export function ignoreSecondClicks(): void {
  addEventListener(
    "click",
    (event) => {
      if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button")) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
}
