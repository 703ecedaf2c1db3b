import { paginateDescribeSpotPriceHistory } from '@aws-sdk/client-ec2';
import { type Filter, PricingClient, paginateGetProducts } from '@aws-sdk/client-pricing';
import * as z from 'zod';
import { isPlausible, type Product } from '../cluster/prices.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import { parseJson } from '../primitives/errors.ts';
import { type Aws, resolveRegion } from './account.ts';
import { collectPages } from './call.ts';
import { openClients } from './clients.ts';

const openPricing = openClients((settings) => new PricingClient(settings));

/** The names of this many fit in the 1,024 characters of a filter. */
export const TYPES_PER_CALL = 30;

// https://docs.aws.amazon.com/awsaccountbilling/latest/aboutv2/using-price-list-query-api.html
const PRICING_REGIONS: [RegExp, string][] = [
  [/^cn-/, 'cn-northwest-1'],
  [/^ap-[a-z]+-\d+$/, 'ap-south-1'],
  [/^eu-[a-z]+-\d+$/, 'eu-central-1'],
  [/^[a-z]{2}-[a-z]+-\d+$/, 'us-east-1'],
];

/** Undefined for GovCloud and the other partitions that have no such endpoint. */
export function findPricingRegion(region: string): string | undefined {
  return PRICING_REGIONS.find(([pattern]) => pattern.test(region))?.[1];
}

export function findCurrency(region: string): string {
  return region.startsWith('cn-') ? 'CNY' : 'USD';
}

const dimensionSchema = z.object({ pricePerUnit: z.record(z.string(), z.string()) });
const productSchema = z.object({
  product: z.object({ attributes: z.object({ instanceType: z.string() }) }),
  terms: z.object({
    OnDemand: z.record(z.string(), z.object({ priceDimensions: z.record(z.string(), dimensionSchema) })),
  }),
});

/** By instance type. */
export async function readOnDemandPrices(aws: Aws, types: string[], os: Product['os']): Promise<Map<string, number>> {
  const shared = await queryProducts(aws, types, os, 'Shared');
  // Some bare metal is listed only as dedicated.
  const metal = types.filter((type) => type.includes('.metal') && !shared.has(type));
  return metal.length > 0 ? new Map([...shared, ...(await queryProducts(aws, metal, os, 'Dedicated'))]) : shared;
}

async function queryProducts(
  aws: Aws,
  types: string[],
  os: Product['os'],
  tenancy: string,
): Promise<Map<string, number>> {
  const regionCode = await resolveRegion(aws);
  const endpoint = findPricingRegion(regionCode);
  if (!endpoint) throw new Error(`AWS has no Pricing API for ${regionCode}`);
  const terms = {
    regionCode,
    tenancy,
    ...(os === 'windows'
      ? { operatingSystem: 'Windows', licenseModel: 'No License required' }
      : { operatingSystem: 'Linux' }),
    preInstalledSw: 'NA',
    capacitystatus: 'Used',
    marketoption: 'OnDemand',
  };
  const Filters: Filter[] = [
    ...Object.entries(terms).map(([Field, Value]): Filter => ({ Type: 'TERM_MATCH', Field, Value })),
    { Type: 'ANY_OF', Field: 'instanceType', Value: types.join() },
  ];
  const client = openPricing(aws, endpoint);
  const paginator = paginateGetProducts({ client, pageSize: 100 }, { ServiceCode: 'AmazonEC2', Filters }, aws.options);
  const pages = await collectPages('pricing:GetProducts', paginator);
  const items = pages.flatMap(({ PriceList }) => (Array.isArray(PriceList) ? PriceList.map(String) : []));
  return new Map(items.flatMap((item) => readProduct(item, findCurrency(regionCode))));
}

function readProduct(text: string, currency: string): [string, number][] {
  const { data } = productSchema.safeParse(parseJson(text, 'A product of the Pricing API'));
  if (!data) return [];
  return Object.values(data.terms.OnDemand)
    .flatMap(({ priceDimensions }) => Object.values(priceDimensions))
    .map(({ pricePerUnit }) => Number(pricePerUnit[currency]))
    .filter(isPlausible)
    .map((price) => [data.product.attributes.instanceType, price]);
}

/** By instance type and then by zone. A history that starts now holds the prices that are in force. */
export async function readSpotPrices(
  { ec2, options }: Aws,
  types: string[],
  os: Product['os'],
  now: number,
): Promise<Map<string, Record<string, number>>> {
  const product = os === 'windows' ? 'Windows' : 'Linux/UNIX';
  const input = {
    StartTime: new Date(now),
    ProductDescriptions: [product, `${product} (Amazon VPC)`],
    Filters: [{ Name: 'instance-type', Values: types }],
  };
  const paginator = paginateDescribeSpotPriceHistory({ client: ec2, pageSize: 1000 }, input, options);
  const history = (await collectPages('ec2:DescribeSpotPriceHistory', paginator))
    .flatMap(({ SpotPriceHistory = [] }) => SpotPriceHistory)
    .filter(({ SpotPrice }) => isPlausible(Number(SpotPrice)))
    .sort(compareBy(({ Timestamp }) => Timestamp?.getTime() ?? 0));
  return new Map(
    [...groupBy(history, ({ InstanceType }) => String(InstanceType))].map(([type, own]) => [
      type,
      Object.fromEntries(own.map(({ AvailabilityZone = '', SpotPrice }) => [AvailabilityZone, Number(SpotPrice)])),
    ]),
  );
}
