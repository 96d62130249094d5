/** Recorded with each call. Raise it whenever a pattern changes. */
export const redactionVersion = 1;

const mask = '[redacted]';
const secretName = String.raw`(?:pass(?:word|wd|phrase)|pwd|secret|token|credentials?|signature|(?:api|access|private|secret|account|signing)[_-]?key(?:_base)?)`;
/** A rule's `{name}` or `*` is not a secret. */
const notWildcard = String.raw`(?!(?:\{\w{1,40}\}|\*)(?:[\s"'&]|$))`;
const value = String.raw`${notWildcard}(?:"(?:[^"\\\n]|\\.){1,4096}"|'[^'\n]{1,4096}'|["']?[^\s"'&;]+)`;

/**
 * Group 1, where there is one, is kept. Time is linear: a repeat that can fail has a bound, or starts only where
 * its run of characters does. No pattern goes by length or entropy, so hashes and ids stay readable.
 */
const patterns = [
  /()-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----[^]*?(?:-----END [A-Z ]{0,40}-----|$)/g,
  /(:\/\/[^\s:/@]{0,256}:)[^\s/]{1,1024}(?=@)/g,
  /(\b(?:authorization|cookie)["']?[ \t]{0,8}[:=][ \t]{0,8}["']?)[^\n"']+/gi,
  /(\bbearer[ \t]{1,8})(?=[\w.~+/-]{0,64}\d)[\w.~+/=-]{8,}/gi,
  new RegExp(
    String.raw`(${secretName}\\?["']?(?:[ \t]{0,8}=>?|:)[ \t]{0,8}\\?)(?!\[redacted\])${value}`,
    'gi',
  ),
  new RegExp(String.raw`((?<![\w-])--?[\w-]{0,40}${secretName}[ \t]{1,8})(?!-)${value}`, 'gi'),
  new RegExp(String.raw`(\b(?:identified by|with password)[ \t]{1,8})(?=["'])${value}`, 'gi'),
  new RegExp(String.raw`(\b(?:mysql|mariadb)\w{0,8} [^\n|;&]{0,256}?(?<= )-p)${value}`, 'g'),
  new RegExp(String.raw`(\b(?:sshpass|docker login) [^\n|;&]{0,256}?(?<= )-p ?)${value}`, 'g'),
  new RegExp(String.raw`(\bredis-cli [^\n|;&]{0,256}?(?<= )(?:-a|--pass) )${value}`, 'g'),
  /(\bcurl [^\n|;&]{0,256}?(?<= )(?:-u ?|--user[ =])["']?[^\s:]{0,256}:)[^\s"']+/g,
  new RegExp(String.raw`([?&](?:key|sig|auth)=)${value}`, 'gi'),
  /(hooks\.slack\.com\/services\/)[\w/]+/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]*/g,
  /()\b(?:AKIA|ASIA)[A-Z\d]{16}\b/g,
  /()(?<![\w-])(?:gh[pousr]_|github_pat_|glpat-|glsa_|xox[abeprs]-|[sr]k_(?:live|test)_|whsec_|sk-|npm_|pypi-|lin_api_|dop_v1_|hv[sb]\.|ya29\.|AIza)(?=[\w-]{0,64}[A-Z\d])[\w-]{20,}/g,
];

/** Masks what looks like a secret. It is the second barrier: known credentials are removed by value. */
export function redact(text: string): string {
  return patterns.reduce((rest, pattern) => rest.replace(pattern, `$1${mask}`), text);
}
