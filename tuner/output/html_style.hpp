#pragma once

#include <string_view>

namespace autotune::page {

// The marks use Okabe and Ito's palette and the heat map uses viridis, which colour-blind readers can read.
inline constexpr std::string_view style_sheet = R"css(
:root { color-scheme: light dark;
  --page: #f3f5f8; --card: #fff; --well: #f5f7fa; --ink: #16202c; --quiet: #586576; --rule: #e3e7ed; --frame: #a9b3c0;
  --best: #0072b2; --baseline: #e69f00; --suggested: #cc79a7; --other: #9aa7b7; --bad: #a84300; }
@media (prefers-color-scheme: dark) { :root {
  --page: #0d1117; --card: #161c25; --well: #1d2530; --ink: #e4eaf2; --quiet: #9aa8ba; --rule: #29323f; --frame: #566375;
  --best: #56b4e9; --other: #637286; --bad: #ffa067; } }
* { box-sizing: border-box; }
body { max-width: 1280px; margin: 0 auto; padding: 20px 24px; background: var(--page); color: var(--ink);
  font: 14px/1.45 Inter, system-ui, sans-serif; overflow-wrap: anywhere; }
a { color: var(--best); text-decoration: none; }
a:hover { text-decoration: underline; }
h1, h2, h3, h4, p, figure { margin: 0; }
h1 { font-size: 17px; }
h2 { font-size: 21px; letter-spacing: -.01em; }
h3 { font-size: 15px; margin: 22px 0 6px; }
h4 { font-size: 13px; margin-bottom: 4px; }
h1, h2, h3, h4, b { font-weight: 600; }
header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 2px 14px; margin-bottom: 14px; }
header p, .quiet, figcaption, .tile span { color: var(--quiet); }
p.quiet { margin-top: 10px; font-size: 12px; }
section { margin: 14px 0 20px; padding: 20px 24px; background: var(--card); border: 1px solid var(--rule); border-radius: 10px; }
code, samp { font: 12px/1.55 ui-monospace, "JetBrains Mono", "DejaVu Sans Mono", monospace; font-variant-ligatures: none; }
h3 code { font-size: 14px; font-weight: 600; }
samp { white-space: pre-wrap; }
pre { overflow-x: auto; margin: 8px 0; padding: 9px 12px; background: var(--well); border-radius: 6px; }
.remark { margin: 10px 0; padding: 6px 12px; background: var(--well); border-left: 3px solid var(--frame); }
body > .remark { background: var(--card); }
.badge { padding: 1px 8px; border: 1px solid; border-radius: 10px; color: var(--quiet); font-size: 11.5px; font-weight: 500;
  letter-spacing: 0; white-space: nowrap; vertical-align: 1px; }
h2 .badge, h3 .badge { margin-left: 4px; }
h2 .badge { vertical-align: 3px; }
.badge.bad { color: var(--bad); }

.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(130px, 1fr)); gap: 10px; margin: 12px 0 16px; }
.tile { display: grid; align-content: start; padding: 9px 14px; background: var(--well); border-radius: 8px; font-size: 12px; }
.tile b { font-size: 21px; letter-spacing: -.01em; }
.tabs { display: flex; flex-wrap: wrap; align-items: baseline; gap: 6px; position: relative; margin-top: 16px; padding-top: 16px;
  border-top: 1px solid var(--rule); }
.tabs > h3 { margin: 0 4px 0 0; }
.tabs > input { position: absolute; opacity: 0; }
.tabs > label { padding: 2px 12px; border: 1px solid var(--frame); border-radius: 14px; font-size: 13px; cursor: pointer; }
.tabs > :checked + label { background: var(--best); border-color: var(--best); color: var(--card); font-weight: 600; }
.tabs > :focus-visible + label { outline: 2px solid var(--ink); outline-offset: 1px; }
.panel { display: none; order: 1; width: 100%; }
:checked + label + .panel { display: block; }

.scrolls { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 13px; }
th, td { padding: 5px 9px; text-align: left; vertical-align: top; white-space: nowrap; }
th { color: var(--quiet); font-size: 12px; font-weight: 500; }
td { border-top: 1px solid var(--rule); }
tr > :first-child { padding-left: 0; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.wraps { min-width: 220px; white-space: normal; }
.meter { display: inline-flex; align-items: center; gap: 8px; }
.meter span { min-width: 42px; text-align: right; font-variant-numeric: tabular-nums; }
.meter i { display: block; width: 130px; height: 8px; background: var(--rule); border-radius: 2px; }
.meter i i { background: var(--best); }
.counters td:last-child .meter i i { background: var(--baseline); }
.counters .meter { margin-right: 6px; }

.plots { display: grid; grid-template-columns: repeat(3, minmax(0, 1fr)); gap: 16px 22px; }
.rest:nth-child(2) { grid-column: span 2; }
.rest:first-child { grid-column: 1 / -1; }
figcaption { font-size: 11.5px; }
.legend { display: flex; flex-wrap: wrap; gap: 0 12px; }
td .legend { flex-wrap: nowrap; }
.symbol { width: 13px; height: 13px; margin-right: 4px; vertical-align: -2px; }
.plot { display: block; width: 100%; max-width: 520px; margin-bottom: 4px; overflow: visible; }
text { fill: var(--quiet); font-size: 11px; text-anchor: middle; pointer-events: none; }
text.title { font-size: 11.5px; }
text.end { text-anchor: end; }
text.start { text-anchor: start; }
text.value { fill: var(--ink); font-weight: 600; stroke: var(--card); stroke-width: 3; stroke-linejoin: round; paint-order: stroke; }
.grid { stroke: var(--rule); }
.frame { fill: none; stroke: var(--frame); }
.best, .curve { color: var(--best); }
.baseline { color: var(--baseline); }
.suggested { color: var(--suggested); }
.limit { color: var(--ink); }
.mark, .bar { fill: currentColor; }
.plot .mark { stroke: var(--card); }
.plot .mark.best { stroke: var(--ink); }
.line { fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linejoin: round; }
.line.baseline, .line.limit { stroke-width: 1.4; stroke-dasharray: 5 4; }
.dots { stroke: var(--other); stroke-width: 4.5; stroke-linecap: round; opacity: .65; }

.shade0 { --shade: #fde725; --on: #111; }
.shade1 { --shade: #90d743; --on: #111; }
.shade2 { --shade: #35b779; --on: #111; }
.shade3 { --shade: #21918c; --on: #000; }
.shade4 { --shade: #31688e; --on: #fff; }
.shade5 { --shade: #443983; --on: #fff; }
.shade6 { --shade: #440154; --on: #fff; }
.rejected { --shade: var(--rule); --on: var(--quiet); }
rect.cell { fill: var(--shade); stroke: var(--card); }
text.cell { fill: var(--on); font-size: 10.5px; }
.outline { fill: none; stroke: var(--ink); stroke-width: 2; }
.scale { display: flex; width: 100%; max-width: 520px; margin-bottom: 1px; }
.scale i { flex: 1; background: var(--shade); color: var(--on); font-size: 10.5px; font-style: normal; text-align: center; }

@media (max-width: 1020px) {
  .plots { grid-template-columns: repeat(2, minmax(0, 1fr)); }
  .rest:nth-child(2) { grid-column: auto; }
  .rest:nth-child(3) { grid-column: 1 / -1; } }
@media (max-width: 680px) {
  body { padding: 12px 6px; }
  section { padding: 14px 12px; }
  .plots { grid-template-columns: minmax(0, 1fr); }
  .meter i { width: 60px; } }
@media print { figure, tr, .tiles { break-inside: avoid; } }
)css";

}  // namespace autotune::page
