// `[address][/prefix][:port]`: which connections a rule is about.
import ipaddr from "ipaddr.js";

/** `names` are those that the program may have asked for. A cluster's Service has no `ip`. */
export type Destination = { names: string[]; ip?: string; port: number };

/** Port 0 is any. With neither a name nor a subnet, so is the address. */
export type Upstream = {
  port: number;
  name?: string;
  subnet?: [ipaddr.IPv4 | ipaddr.IPv6, number];
  text: string;
};

const SHAPE = /^(?:\[([\da-f:.]+)\]|([\w.-]*))(?:\/(\d{1,3}))?(?::(\d{1,5}))?$/i;
const PORT_MAX = 65_535;

export function parseUpstream(given: string): Upstream | undefined {
  const [whole, ipv6, word = "", prefix, portText = "0"] = SHAPE.exec(given) ?? [];
  const port = Number(portText);
  if (!whole || port > PORT_MAX) return undefined;
  const text = `${ipv6 === undefined ? word : `[${ipv6}]`}${prefix === undefined ? "" : `/${prefix}`}:${port}`;
  const isIp = ipv6 === undefined ? ipaddr.IPv4.isValidFourPartDecimal(word) : ipaddr.IPv6.isValid(ipv6);
  if (!isIp) {
    const name = word.toLowerCase().replace(/^\.|\.$/g, "");
    const isMalformed = ipv6 !== undefined || prefix !== undefined || (word !== "" && /^[\d.]*$/.test(name));
    return isMalformed ? undefined : { port, text, name: name || undefined };
  }
  const address = ipaddr.parse(ipv6 ?? word);
  const bits = address.kind() === "ipv4" ? 32 : 128;
  if (Number(prefix) > bits) return undefined;
  if (prefix === undefined && address.range() === "unspecified") return { port, text };
  return { port, text, subnet: [address, prefix === undefined ? bits : Number(prefix)] };
}

export function isUpstreamOf({ port, name, subnet }: Upstream, to: Destination): boolean {
  if (port !== 0 && port !== to.port) return false;
  if (name !== undefined) return to.names.some((each) => `.${each.toLowerCase()}.`.includes(`.${name}.`));
  if (!subnet) return true;
  const ip = to.ip !== undefined && ipaddr.isValid(to.ip) ? ipaddr.process(to.ip) : undefined;
  return ip?.kind() === subnet[0].kind() && ip.match(...subnet);
}

/** Whether `wide` matches every connection that `narrow` does. What a name resolves to is not known here. */
export function covers(wide: Upstream, narrow: Upstream): boolean {
  if (wide.port !== 0 && wide.port !== narrow.port) return false;
  if (wide.name !== undefined) return `.${narrow.name ?? ""}.`.includes(`.${wide.name}.`);
  if (!wide.subnet) return true;
  const [address, bits = 0] = narrow.subnet ?? [];
  return address?.kind() === wide.subnet[0].kind() && bits >= wide.subnet[1] && address.match(...wide.subnet);
}
