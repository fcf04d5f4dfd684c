// A sortable table that draws one page at a time, so its cost does not grow with its rows.

const collator = new Intl.Collator("en", { numeric: true });
const orderName = ({ group, label }, direction) => (direction < 0 ? "-" : "") + joined(group, label).toLowerCase();

/** A column is {label, cell(row), value(row) to sort by, style, group}. Falsy columns are left out.
 * With a `key`, the order is kept under it in the address: a column's label, after "-" if descending. */
class Table {
  constructor(columns, rows, size = 25, key = null) {
    Object.assign(this, { columns: columns.filter(Boolean), given: rows, size, key });
    this.styles = this.columns.map(({ style, group }, at) =>
      `${style ?? ""}${group && group !== this.columns[at - 1]?.group ? " divided" : ""}`);
    this.heads = this.columns.map((column, at) => {
      const label = column.value ? h("button", { onclick: () => this.toggle(column) }, column.label) : column.label;
      return h("th", { scope: "col", class: this.styles[at] }, label);
    });
    this.body = h("tbody");
    this.place = h("span", { role: "status" });
    this.previous = h("button", { onclick: () => this.leaf(-1) }, "Previous");
    this.next = h("button", { onclick: () => this.leaf(1) }, "Next");
    this.pager = h("div.pager", this.place, this.previous, this.next);
    const table = h("table", h("thead", this.groups(), h("tr", this.heads)), this.body);
    this.element = h("div.card", h("div.scroll", table), this.pager);
    if (key) watch([key], () => this.sort(chosen(key)));
    else this.sort(null);
  }

  groups() {
    const groups = [];
    for (const { group } of this.columns) {
      if (groups.length && groups.at(-1).group === group) groups.at(-1).colspan += 1;
      else groups.push({ group, colspan: 1 });
    }
    return groups.length > 1 && h("tr.groups", groups.map(({ group, colspan }) => h("th", { colspan }, group)));
  }

  toggle(column) {
    const order = orderName(column, this.sorted === column ? -this.direction : 1);
    if (this.key) chooseIn(this.element, { [this.key]: order });
    else this.sort(order);
  }

  /** For a screen too narrow for the table's head. */
  sortMenu(unsorted) {
    const options = this.columns.filter((column) => column.value).flatMap((column) =>
      [[orderName(column, 1), `${column.label} ↑`], [orderName(column, -1), `${column.label} ↓`]]);
    return menu("Sort by", this.key, [["", unsorted], ...options]);
  }

  sort(order) {
    this.direction = order?.startsWith("-") ? -1 : 1;
    this.sorted = this.columns.find((column) => column.value && orderName(column, this.direction) === order);
    for (const head of this.heads) head.removeAttribute("aria-sort");
    this.heads[this.columns.indexOf(this.sorted)]?.setAttribute("aria-sort", this.direction > 0 ? "ascending" : "descending");
    this.show(this.given);
  }

  show(rows) {
    this.rows = this.given = rows;
    if (this.sorted) {
      const order = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
      // What was not measured is neither best nor worst, so it goes last both ways.
      const compare = ([a], [b]) => (a == null || b == null ? (a == null) - (b == null) : this.direction * order(a, b));
      this.rows = rows.map((row) => [this.sorted.value(row), row]).sort(compare).map(([, row]) => row);
    }
    this.turn(0);
  }

  /** Turns the page, and brings its first row into view. */
  leaf(by) {
    this.turn(this.page + by);
    this.element.scrollIntoView({ block: this.element.getBoundingClientRect().top < 60 ? "start" : "nearest" });
  }

  turn(page) {
    this.page = page;
    const [start, total] = [page * this.size, this.rows.length];
    const end = Math.min(total, start + this.size);
    const draw = (row) => h("tr", this.columns.map(({ cell }, at) => h("td", { class: this.styles[at] }, cell(row))));
    fill(this.body, this.rows.slice(start, end).map(draw));
    this.place.textContent = total ? `${number(start + 1)}–${number(end)} of ${number(total)}` : "Nothing matches.";
    this.previous.disabled = !page;
    this.next.disabled = end >= total;
    this.pager.hidden = total > 0 && total <= this.size;
  }
}
