// Draws the pictures from the data that pictures.cpp wrote. Text from the job only ever becomes text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const groups = data.groups;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(2).filter(Boolean));
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function show(id, ...children) {
  fill(document.getElementById(id), {}, children).hidden = false;
}

const count = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const cut = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);
const aside = (text) => html("p", {class: "aside"}, text);
const leftOut = (number, noun) => number > 0 && aside(`Not shown: ${counted(number, "more " + noun)}.`);
const flag = (isCulprit, words = "culprit") => isCulprit && html("span", {class: "flag"}, `◀ ${words}`);
const headings = (...names) => html("tr", {}, names.map((name) => html("th", {scope: "col"}, name)));

// A rank whose group is not drawn has the group -1.
const letter = (group) => (group < 0 ? "·" : String.fromCharCode(65 + group));
const tone = (group) => (group < 0 ? "tone5" : groups[group].culprit ? "culprit" : `tone${group % 5}`);
const doing = (group) => (group < 0 ? "in a group that is not shown" : groups[group].doing);
const chip = (group, title = `group ${letter(group)}`) => html("span", {class: `chip ${tone(group)}`, title}, letter(group));

function drawGroups() {
  if (!groups.length) return;
  const row = (group, index) => html("tr", {},
    html("td", {}, chip(index), html("span", {}, group.name), flag(group.culprit)),
    html("td", {}, group.hosts),
    html("td", {class: "tight"}, group.doing),
    html("td", {}, html("code", {}, group.function), " ", html("span", {class: "aside"}, group.at)));
  show("groups", data.farm.tasks.some((task) => task.culprit) && aside("This and the next pictures are of one stuck task."),
    html("table", {}, headings("Who", "Nodes", "Doing", "In the program"), groups.map(row)),
    leftOut(data.moreGroups, "group"));
}

function drawTime() {
  if (!data.time.length) return;
  const uses = [["computing", "computing"], ["waiting", "waiting for other ranks"], ["io", "waiting for files"]];
  const words = (bar) => uses.map(([, name], index) => bar.shares[index] > 0 && `${bar.shares[index]}% ${name}`).filter(Boolean).join(", ");
  const row = (bar) => html("tr", {},
    html("td", {class: "tight"}, bar.name, flag(bar.culprit, "holds it back")),
    html("td", {}, html("div", {class: "bar", role: "img", "aria-label": words(bar), title: words(bar)},
      uses.map(([kind], index) => html("span", {class: kind, style: `width: ${bar.shares[index]}%`})))),
    bar.shares.map((share) => html("td", {class: "figure"}, `${share}%`)));
  const key = ([kind, name]) => html("th", {scope: "col", class: "figure"}, html("span", {class: `key ${kind}`}), kind === "io" ? "I/O" : name.split(" ")[0]);
  show("time", aside("A bar for several ranks shows their mean. Waiting is for other ranks, and the empty part is sleep."),
    html("table", {}, html("tr", {}, html("td", {}), html("td", {}), uses.map(key)), data.time.map(row)));
}

function drawMap() {
  const {tiles, more} = data.map;
  if (!tiles.length) return;
  const cells = (tile) => html("div", {class: "cells"},
    tile.cells.map(([rank, group]) => chip(group, `rank ${rank}: ${doing(group)}`)));
  const shares = (tile) => html("div", {class: "shares"}, tile.shares.map(([group, ranks]) =>
    html("span", {class: `share ${tone(group)}`, style: `flex: ${ranks}`, title: doing(group)},
      `${letter(group)} × ${count(ranks)}`)));
  const draw = (tile) => {
    const marked = tile.culprit && tiles.length > 1;
    const picture = fill(tile.cells ? cells(tile) : shares(tile), {
      role: "img",
      "aria-label": tile.shares.map(([group, ranks]) => `${counted(ranks, "rank")}: ${doing(group)}`).join("; "),
    }, []);
    return html("div", {class: marked ? "tile culprit" : "tile"},
      html("p", {}, html("b", {}, tile.hosts), " ",
        html("span", {class: "aside"}, tile.count > 1 ? "each like this" : tile.ranks),
        flag(marked, "culprit here")),
      picture);
  };
  show("map", aside(tiles.some((tile) => tile.cells) ? "One mark for each rank, with the letter of its group."
                                                     : "How many ranks of each group a node has."),
    html("div", {class: tiles.length === 1 ? "tiles one" : "tiles"}, tiles.map(draw)), leftOut(more, "node"));
}

// Each box stands left of what it waits for. Boxes on a cycle take a column each, and the arrow back runs below.
function columnsOf(boxes) {
  const depths = new Map();
  const depthOf = (box) => {
    if (!depths.has(box)) {
      depths.set(box, -1);
      depths.set(box, 1 + Math.max(-1, ...box.awaits.filter((other) => other !== box).map(depthOf)));
    }
    return depths.get(box);
  };
  [...boxes].sort((a, b) => a.culprit - b.culprit).forEach(depthOf);
  const deepest = Math.max(...depths.values());
  return boxes.map((box) => deepest - depths.get(box));
}

function waitPicture(boxes) {
  const [width, height, gapX, gapY, margin, mostColumns] = [216, 52, 40, 40, 4, 4];
  const columns = columnsOf(boxes);
  const rows = [];
  // A long chain goes on in the next row.
  [...boxes.keys()].sort((a, b) => columns[a] - columns[b]).forEach((index) => {
    const column = columns[index] % mostColumns;
    rows[column] = (rows[column] || 0) + 1;
    Object.assign(boxes[index], {x: margin + column * (width + gapX), y: margin + (rows[column] - 1) * (height + gapY)});
  });
  const arrow = (from, to) => {
    const [below, middle] = [from.y + height, height / 2];
    let d = `M${from.x + width} ${from.y + middle} C${from.x + width + gapX / 2} ${from.y + middle} ` +
            `${to.x - gapX / 2} ${to.y + middle} ${to.x - 2} ${to.y + middle}`;
    if (to.x !== from.x + width + gapX) {
      const [start, end] = [from.x + width * 0.6, to.x + width * 0.4];
      const lane = to.y > from.y ? to.y - gapY / 2 + 4 : below + gapY / 2 - 2;
      d = `M${start} ${below} V${lane} H${end} V${to.y > from.y ? to.y - 2 : to.y + height + 2}`;
    }
    return svg("path", {class: "arrow", d, "marker-end": "url(#head)"});
  };
  const draw = (box) => svg("g", {transform: `translate(${box.x} ${box.y})`},
    svg("rect", {class: box.culprit ? "box culprit" : "box", width, height, rx: 6}),
    svg("text", {x: 10, y: 21, "font-weight": "bold"}, cut(`${letter(box.group)} · ${box.name.replace(/ \(pid \d+\)$/, "")}`, 24)),
    svg("text", {x: 10, y: 40, class: "soft"}, cut(doing(box.group), box.culprit ? 20 : 28)),
    box.culprit && svg("text", {x: width - 8, y: 40, class: "blame", "text-anchor": "end"}, "culprit"));
  const size = [rows.length * (width + gapX) - gapX + 2 * margin, Math.max(...rows) * (height + gapY) - gapY / 4];
  return svg("svg", {viewBox: `0 0 ${size.join(" ")}`, width: size[0], height: size[1], "aria-hidden": "true"},
    svg("marker", {id: "head", viewBox: "0 0 10 10", refX: 9, refY: 5, markerWidth: 6, markerHeight: 6, orient: "auto"},
      svg("path", {d: "M0 0L10 5L0 10z", class: "soft"})),
    boxes.map((box) => box.awaits.map((other) => arrow(box, other))), boxes.map(draw));
}

function drawWaits() {
  let boxes = groups.map((group, index) => ({group: index, name: group.name, culprit: group.culprit, many: group.size > 1}));
  // That members also wait for one another is news only where they wait for nobody else.
  boxes.forEach((box) => (box.awaits = groups[box.group].waitsFor
    .filter((index, _, all) => index !== box.group || all.length === 1).map((index) => boxes[index])));
  // A cycle that is known rank by rank takes the place of its groups, if it has all their ranks.
  const ring = data.cycle.map(([rank, group]) => ({group, name: `rank ${rank}`, culprit: true}));
  ring.forEach((box, index) => (box.awaits = [ring[(index + 1) % ring.length]]));
  const inRing = (box) => ring.filter((member) => member.group === box.group);
  const replaced = (box) => inRing(box).length === groups[box.group].size;
  boxes = boxes.filter((box) => !replaced(box));
  boxes.forEach((box) => (box.awaits = box.awaits.map((other) => (replaced(other) ? inRing(other)[0] : other))));
  boxes.push(...ring);
  boxes = boxes.filter((box) => box.awaits.length || boxes.some((other) => other.awaits.includes(box)));
  if (!boxes.length) return;
  const sentence = (box) => box.awaits.length > 0 && html("li", {},
    `${box.name} (${doing(box.group)}) ${box.many ? "wait" : "waits"} for ` +
    box.awaits.map((other) => (other === box && box.many ? "one another" : other.name)).join(" and "));
  const onlyQueues = (box) => !box.culprit && !boxes.some((other) => other !== box && other.awaits.includes(box));
  const spared = boxes.filter(onlyQueues).slice(5);
  show("waits", aside("An arrow points from those who wait to those that they wait for."),
    waitPicture(boxes.filter((box) => !spared.includes(box))), leftOut(spared.length, "waiting group"),
    html("details", {}, html("summary", {class: "aside"}, "The same in words"), html("ul", {}, boxes.map(sentence))));
}

function mergeStacks() {
  const root = {children: new Map()};
  groups.forEach((group, index) => {
    let node = root;
    for (const frame of group.stack) {
      const key = `${frame.name}\n${frame.at}`;
      if (!node.children.has(key)) node.children.set(key, {frame, groups: [], children: new Map()});
      node = node.children.get(key);
      node.groups.push(index);
      node.own ||= frame.own;
    }
  });
  return root;
}

// Calls that the same groups have in common make one branch, and a run of libraries' calls within it is folded.
function drawBranch(first) {
  const calls = [first];
  for (let last = first; last.children.size === 1; calls.push(last)) {
    const [next] = last.children.values();
    if (next.groups.length !== last.groups.length) break;
    last = next;
  }
  const line = ({frame, own}) => html("div", {class: `call${own ? " own" : frame.library ? " library" : ""}`},
    frame.name, html("span", {class: "at"}, frame.at));
  const runs = [];
  for (const call of calls) {
    if (call.frame.library && runs.at(-1)?.[0].frame.library) runs.at(-1).push(call);
    else runs.push([call]);
  }
  const drawRun = (run) => run.length < 3 ? run.map(line) : [line(run[0]), html("details", {},
    html("summary", {class: "call library"}, `${run.length - 1} more calls inside libraries`),
    html("div", {class: "calls"}, run.slice(1).map(line)))];
  const members = first.groups.map((index) => groups[index]);
  const name = members.length === 1 ? members[0].name : `${count(members.reduce((sum, group) => sum + group.size, 0))} in all`;
  return html("li", {}, html("details", {open: ""},
    html("summary", {}, first.groups.map((index) => [chip(index), " "]), html("span", {}, name),
      flag(members.every((group) => group.culprit))),
    html("div", {class: "calls"}, runs.map(drawRun)),
    html("ul", {}, [...calls.at(-1).children.values()].map(drawBranch))));
}

function drawStacks() {
  const root = mergeStacks();
  if (!root.children.size) return;
  const tree = html("ul", {class: "tree"}, [...root.children.values()].map(drawBranch));
  const button = (label, open) => Object.assign(html("button", {type: "button"}, label),
    {onclick: () => tree.querySelectorAll("details").forEach((fold) => (fold.open = open))});
  show("stacks", aside("The calls of one member of each group, from the program's start inwards, merged where they agree."),
    button("Unfold all", true), button("Fold all", false), tree);
}

function drawTimeline() {
  const {end, length, watched, progress, marks, more} = data.timeline;
  if (!(end > 0) || !(progress.length || marks.length)) return;
  const [width, margin] = [952, 10];
  const x = (seconds) => margin + (seconds / end) * (width - 2 * margin);
  const signs = {start: "▶", checkpoint: "◆", suspect: "▲", "moving again": "▷", "task ended": "×", "job ended": "■", restart: "↻"};
  const list = html("ul", {class: "events"}, marks.map((mark) =>
    html("li", {}, `${signs[mark.kind]} ${mark.kind} at ${mark.when}`, mark.text && `: ${mark.text}`)));
  const percent = Math.round((100 * progress.reduce((sum, [from, to]) => sum + to - from, 0)) / end);
  show("timeline", aside("Filled where the job made progress, and empty where it made none."),
    svg("svg", {viewBox: `0 0 ${width} 72`, width, role: "img", "aria-label": `Progress in ${percent}% of ${length}`},
      svg("rect", {class: "box", x: margin, y: 28, width: width - 2 * margin, height: 22}),
      progress.map(([from, to]) => svg("rect", {class: "progress", x: x(from), y: 28, width: Math.max(2, x(to) - x(from)), height: 22})),
      marks.map((mark) => svg("g", {}, svg("title", {}, `${mark.kind} at ${mark.when}`),
        svg("path", {class: "tick", d: `M${x(mark.at)} 20v8`}),
        svg("text", {x: x(mark.at), y: 15, "text-anchor": "middle", "font-weight": "bold"}, signs[mark.kind]))),
      svg("text", {x: margin, y: 67, class: "soft"}, watched ? "hangdog began to watch" : "start"),
      svg("text", {x: width - margin, y: 67, class: "soft", "text-anchor": "end"}, length)),
    marks.length > 8 ? html("details", {}, html("summary", {}, counted(marks.length, "event")), list) : list,
    leftOut(more, "event"));
}

function drawFarm() {
  const {tasks, more} = data.farm;
  if (!tasks.length) return;
  tasks.sort((a, b) => b.culprit - a.culprit || a.number - b.number);
  const longest = Math.max(...tasks.map((task) => Math.max(task.age, task.silence)));
  const part = (kind, seconds) => seconds > 0 && html("span", {class: kind, style: `width: ${(100 * seconds) / longest}%`});
  const row = (task) => html("tr", {class: task.culprit ? "culprit" : ""},
    html("td", {class: "tight"}, String(task.number)),
    html("td", {class: "tight"}, task.state.replaceAll("-", " "), flag(task.culprit)),
    html("td", {}, longest > 0 && html("div", {class: "bar"}, part("worked", task.age - task.silence), part("silent", task.silence >= 1 ? task.silence : 0)),
      html("span", {class: "aside"}, task.times)),
    html("td", {}, html("code", {}, task.command), task.host && html("span", {class: "aside"}, ` on ${task.host}`),
      (task.why || task.at) && html("div", {}, task.why || task.at)));
  show("farm", longest > 0 && aside("A bar is solid up to the task's last progress, and striped after it."),
    html("table", {}, headings("Task", "State", "Time", "Command"), tasks.map(row)), leftOut(more, "task"));
}

for (const draw of [drawFarm, drawTime, drawGroups, drawMap, drawWaits, drawStacks, drawTimeline]) draw();
