"use strict";
const form = document.getElementById("filters");
if (form) {
  const { search, action, kind, rule, fold, shown } = form.elements;
  const applications = [...document.querySelectorAll(".application")].map((element) => ({
    element,
    title: element.firstElementChild.textContent.toLowerCase(),
    objects: [...element.querySelectorAll(".object")].map((object) => ({
      element: object,
      text: object.textContent.toLowerCase(),
    })),
  }));
  const total = applications.reduce((sum, application) => sum + application.objects.length, 0);

  // An object is shown if it passes every filter, and each word is in it or in its Application's title.
  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    let objects = 0;
    let visible = 0;
    for (const application of applications) {
      const missing = words.filter((word) => !application.title.includes(word));
      let matches = missing.length === 0 && !action.value && !kind.value && !rule.value;
      for (const { element, text } of application.objects) {
        const passes = missing.every((word) => text.includes(word)) &&
          (!action.value || element.dataset.action === action.value) &&
          (!kind.value || element.dataset.kind === kind.value) &&
          (!rule.value || element.dataset.rules.split(" ").includes(rule.value));
        element.hidden = !passes;
        objects += passes;
        matches ||= passes;
      }
      application.element.hidden = !matches;
      visible += matches;
    }
    shown.value = `${objects} of ${total} objects, ${visible} of ${applications.length} Applications`;
  };

  form.addEventListener("input", () => {
    filter();
    // Wherever the page was scrolled to, the first matches come into view.
    form.parentElement.scrollIntoView();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  let open = true;
  fold.addEventListener("click", () => {
    open = !open;
    applications.forEach((application) => { application.element.open = open; });
    fold.textContent = open ? "Collapse all" : "Expand all";
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      search.focus();
    }
  });
  form.hidden = false;
  filter();
}
