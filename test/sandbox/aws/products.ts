import { createHash } from 'node:crypto';
import type { Answer } from '../front.ts';
import type { AwsCall } from './call.ts';

// https://docs.aws.amazon.com/aws-cost-management/latest/APIReference/API_pricing_GetProducts.html

const ENDPOINTS = ['us-east-1', 'eu-central-1', 'ap-south-1', 'cn-northwest-1'];
const PAGE = 100;
const LINUX = {
  servicecode: 'AmazonEC2',
  operatingSystem: 'Linux',
  preInstalledSw: 'NA',
  capacitystatus: 'Used',
  marketoption: 'OnDemand',
  tenancy: 'Shared',
  licenseModel: 'No License required',
};
/** The products of one instance type, with their prices as multiples of plain Linux's. A missing filter lets in a decoy. */
const VARIANTS: [attributes: object, factor: number][] = [
  [{ capacitystatus: 'AllocatedCapacityReservation' }, 0],
  [{ operatingSystem: 'Windows' }, 2],
  [{ operatingSystem: 'Windows', licenseModel: 'Bring your own license' }, 1],
  [{ operatingSystem: 'Windows', tenancy: 'Dedicated' }, 2.1],
  [{ preInstalledSw: 'SQL Web' }, 1.7],
  [{}, 1],
  [{ tenancy: 'Dedicated' }, 1.1],
  [{ tenancy: 'Host' }, 0],
  [{ marketoption: 'CapacityBlock' }, 0],
  [{ regionCode: 'sa-east-1' }, 1.6],
];
/** It passes every filter, and has no price. */
const UNRELEASED: [string, number] = ['u9z.large', 0];
/** Bare metal that is not listed with shared tenancy. */
const DEDICATED_ONLY = ['c5.metal'];
const JSON_HEADERS = { 'content-type': 'application/x-amz-json-1.1' };

export function answerProducts({ input, region }: AwsCall, prices: Map<string, number>): Answer {
  const { ServiceCode, Filters = [], MaxResults = PAGE, NextToken } = input;
  if (!ENDPOINTS.includes(region)) return pricingError('UnknownEndpoint', `Pricing has no endpoint in ${region}.`, 404);
  if (ServiceCode !== LINUX.servicecode || MaxResults < 1 || MaxResults > PAGE)
    return pricingError('InvalidParameterException', 'One or more parameters had an invalid value.');

  const regionCode = Filters.find(({ Field }) => Field === 'regionCode')?.Value ?? region;
  const products = [...prices, UNRELEASED].flatMap(([instanceType, price]) =>
    VARIANTS.map(([variant, factor]) => ({
      productFamily: `Compute Instance${instanceType.includes('.metal') ? ' (bare metal)' : ''}`,
      attributes: { ...LINUX, instanceType, regionCode, ...variant },
      price: price * factor,
    })),
  );
  const listed = products.filter(
    ({ attributes: { instanceType, tenancy } }) => tenancy !== 'Shared' || !DEDICATED_ONLY.includes(instanceType),
  );
  const matching = listed.filter(({ productFamily, attributes }) =>
    Filters.every((filter) => passes({ productFamily, ...attributes }, filter)),
  );
  const { items, next } = toPage(matching, MaxResults, NextToken);
  const PriceList = items.map((product) => JSON.stringify(describeProduct(product)));
  const body = JSON.stringify({ FormatVersion: 'aws_v1', PriceList, NextToken: next });
  return { status: 200, headers: JSON_HEADERS, body };
}

export function toPage<Item>(all: Item[], size: number, token = '0') {
  const end = Number(token) + size;
  return { items: all.slice(Number(token), end), next: end < all.length ? String(end) : undefined };
}

export function pricingError(__type: string, Message: string, status = 400): Answer {
  return { status, headers: JSON_HEADERS, body: JSON.stringify({ __type, Message }) };
}

function passes(fields: Record<string, string>, { Type, Field, Value }) {
  const [, own = ''] = Object.entries(fields).find(([name]) => name.toLowerCase() === Field.toLowerCase()) ?? [];
  if (Type === 'CONTAINS') return own.includes(Value);
  if (Type === 'ANY_OF' || Type === 'NONE_OF') return Value.split(',').includes(own) === (Type === 'ANY_OF');
  return own.toLowerCase() === Value.toLowerCase();
}

function describeProduct({ price, ...product }) {
  const sku = createHash('sha256').update(JSON.stringify(product)).digest('hex').slice(0, 16).toUpperCase();
  const toTerm = (offerTermCode: string, hourly: number) => {
    const rateCode = `${sku}.${offerTermCode}.6YS6EN2CT7`;
    const pricePerUnit = { [product.attributes.regionCode.startsWith('cn-') ? 'CNY' : 'USD']: hourly.toFixed(10) };
    const priceDimensions = { [rateCode]: { unit: 'Hrs', beginRange: '0', endRange: 'Inf', rateCode, pricePerUnit } };
    return { [`${sku}.${offerTermCode}`]: { sku, offerTermCode, priceDimensions, termAttributes: {} } };
  };
  const terms = { OnDemand: toTerm('JRTCKXETXF', price), Reserved: toTerm('4NA7Y494T4', price * 0.6) };
  return { product: { ...product, sku }, serviceCode: LINUX.servicecode, terms };
}
