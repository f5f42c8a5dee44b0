/** On a button that is harmless to press twice, or that must never miss a click. */
export const EVERY_CLICK = { "data-every-click": "" };

/**
 * After a click, another button may have come under the pointer, or the same one may now do the opposite. So the
 * second click of a double click does nothing. A key's click has a count of 0.
 */
export function ignoreSecondClicks(): void {
  addEventListener(
    "click",
    (event) => {
      const button = event.target instanceof Element && event.target.closest("button");
      if (event.detail < 2 || !button || button.hasAttribute("data-every-click")) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
}
