/** The `url` setting of a preset: which addresses a command on the host may fetch. */

/** Leaves out what curl would expand (`[1-9]`, `{a,b}`), a login before the host, and a fragment. */
const plainUrl = /^(https?:\/\/)?([\w.-]+(?::\d+)?)(\/[\w.~%/:,=+@-]*)?(?:\?[\w.~%/:,=+@&?*()!"'|-]*)?$/;
/** Given no scheme, curl takes one from such a host's name. */
const otherScheme = /^(ftp|dict|ldap|imap|smtp|pop3)\./i;
const climbs = /\/\.\.?(\/|$)|%(2[ef5]|5c)/i;
/** Some servers take the method from a key such as `_method`, in which a letter may be encoded. */
const overridesMethod = /[?&][^=&?]*([^=&?]method|%)/i;

/** The URL without its query, spelled as in a setting. Undefined unless every program would read it alike. */
export function addressOf(text: string): string | undefined {
  const [, scheme, host, path = '/'] = plainUrl.exec(text) ?? [];
  if (!host || climbs.test(path) || overridesMethod.test(text) || (!scheme && otherScheme.test(host)))
    return undefined;
  return `${scheme ?? 'http://'}${host}${path}`;
}

/** `address` may itself end in a star. */
export function isListed(address: string, setting: string): boolean {
  return setting
    .split(',')
    .some((item) =>
      item.endsWith('*') ? address.startsWith(item.slice(0, -1)) : address === addressOf(item),
    );
}
