// The link's figures and its verdict. The server judges the link, so no rule of that kind is here.

import { byId, create, write } from "./dom.js";

const FULL_BAR_DB = 70;

export function showLink(link, poseLatencyMs) {
  const figure = (id, value, digits) => write(byId(id), value?.toFixed(digits) ?? "–");
  figure("rate", link.packet_rate_hz, 0);
  write(byId("probe-rate"), link.probe_rate_hz ? `of ${link.probe_rate_hz}/s` : "/s");
  figure("loss", link.share_lost == null ? null : 100 * link.share_lost, 1);
  figure("latency", link.latency_ms == null ? null : (poseLatencyMs ?? link.latency_ms), 0);
  write(byId("link-notice"), link.problem ?? link.advice ?? "");
  byId("link-good").hidden = !link.is_good;
  byId("signal").dataset.failedCheck = link.failed_check ?? "";
  byId("signal").toggleAttribute("data-stopped", Boolean(link.problem));

  const levels = link.rssi_db ?? [];
  byId("rssi").replaceChildren(...levels.map((level, index) => antenna(index + 1, level, link.weak_below_db)));
  if (levels.length)
    byId("antennas").replaceChildren(
      ...levels.map((_, index) => create("span", { textContent: levels.length - index })),
    );
}

function antenna(number, level, weakBelow) {
  const name = `Antenna ${number}`;
  const isWeak = level != null && level < weakBelow;
  const reading = create("label", { textContent: level?.toFixed(0) ?? "none" });
  // Below `low` a browser draws the bar red, and from `high` on green.
  const limits = { max: FULL_BAR_DB, low: weakBelow, high: weakBelow, optimum: FULL_BAR_DB };
  reading.append(create("meter", { ...limits, value: level ?? 0, ariaLabel: name }));
  const cell = create("div", { className: isWeak ? "weak" : "" });
  cell.append(create("span", { textContent: name }), reading);
  if (isWeak) cell.append(create("strong", { textContent: "weak" }));
  return cell;
}
