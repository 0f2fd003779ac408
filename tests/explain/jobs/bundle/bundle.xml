<bundle-app name="regions" xmlns="uri:oozie:bundle:0.2">
  <coordinator name="eu">
    <app-path>/app/coordinator.xml</app-path>
    <configuration><property><name>limit</name><value>1</value></property></configuration>
  </coordinator>
  <coordinator name="us"><app-path>/app/coordinator.xml</app-path></coordinator>
</bundle-app>
