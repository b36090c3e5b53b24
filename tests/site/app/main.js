const output = document.querySelector("output");

document.querySelector("#sign").addEventListener("click", async () => {
  const [name, mood] = ["#name", "#mood"].map((selector) => document.querySelector(selector).value);
  console.warn("signing", name);
  window.signed = fetch(`http://localhost:4100/?${new URLSearchParams({ name, mood })}`).then((answer) =>
    answer.text(),
  );
  output.textContent = await window.signed;
});

document.querySelector("#clear").addEventListener("click", () => {
  if (confirm("Clear the book?")) output.textContent = "Cleared";
});

window.greeted = new Promise((resolve) => import.meta.hot.on("greeting", resolve));
import.meta.hot.send("hello");
