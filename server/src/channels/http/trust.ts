import {
  createSecureContext,
  type DetailedPeerCertificate,
  rootCertificates,
  type SecureContext,
} from 'node:tls';
import { visible } from '../../words/text';
import { Failure } from './failure';
import type { ClientCertificate } from './keys';
import type { HttpEndpoint } from './schema';

let publicTrust: SecureContext | undefined;

/**
 * A target with a CA file trusts that alone; its proxy, token server and redirect hosts trust public roots too.
 * The roots are always named, since Node's default store takes additions from the environment.
 */
export function trustFor(
  origin: string,
  { ca, origin: own }: HttpEndpoint,
  identity?: ClientCertificate,
): SecureContext {
  if (!ca && !identity) return (publicTrust ??= createSecureContext({ ca: [...rootCertificates] }));
  const roots = ca && origin === own ? [] : rootCertificates;
  return createSecureContext({
    ca: ca ? [ca, ...roots] : [...roots],
    allowPartialTrustChain: true,
    ...identity,
  });
}

/** Why a certificate was not accepted. `code` is the TLS socket's `authorizationError`. */
export function distrust(host: string, code: string, certificate: Partial<DetailedPeerCertificate>): Failure {
  const failure = (why: string, hint: string) =>
    new Failure('tls', `The certificate of ${host} ${visible(why)} (${code}).`, hint);
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    const names = certificate.subjectaltname ?? 'another name';
    return failure(`is for ${names}`, 'Use an address that the certificate names.');
  }
  if (/EXPIRED|NOT_YET_VALID/.test(code)) {
    return failure(
      `or one of its issuers is out of date; its own ends ${certificate.valid_to ?? 'at an unknown time'}`,
      "Have it renewed, or check this machine's clock.",
    );
  }
  const issuer = Object.entries(certificate.issuer ?? {}).map(
    ([field, value]) => `${field}=${String(value)}`,
  );
  return failure(
    `was issued by "${issuer.join(', ')}", which this target does not trust: it needs that CA's certificate as --ca-file`,
    'If that issuer is yours, an approver can add the target again with --ca-file FILE.',
  );
}
