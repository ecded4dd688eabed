// Every position was computed with the book. A slider only chooses the picture and marks its row.
for (const slider of document.querySelectorAll(".slider")) {
  const input = slider.querySelector("input");
  const figures = slider.querySelectorAll("figure");
  const rows = slider.querySelectorAll("tbody tr");
  const show = () => {
    const chosen = input.valueAsNumber;
    figures.forEach((figure, row) => (figure.hidden = row !== chosen));
    rows.forEach((each, row) => each.classList.toggle("chosen", row === chosen));
    input.ariaValueText = slider.querySelector("output").value = rows[chosen].cells[0].textContent;
  };
  input.addEventListener("input", show);
  show();
  slider.querySelector("label").hidden = false;
}
